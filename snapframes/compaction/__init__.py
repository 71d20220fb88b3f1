"""The compactor: the stateful shell that runs the planner before each request and keeps the log of passes."""
