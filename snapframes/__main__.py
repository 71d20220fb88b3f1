from snapframes.cli import main

# A worker process loads this file too.
if __name__ == "__main__":
    main()
