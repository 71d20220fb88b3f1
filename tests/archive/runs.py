"""Short runs that fill an archive."""

from snapframes import Compactor
from snapframes.archive.log import Log
from tests.histories import Talk


def long_talk(format="anthropic", request="Fix the build.", rounds=12, seed=0):
    return Talk(format).user(request).rounds(rounds, 1500, seed)


def worker(archive=None, model="claude-opus-5", budget=6000, **settings):
    return Compactor(model, budget, archive, **settings)


def log_of(archive, conversation="default"):
    log = Log(archive.store, conversation)
    log.refresh()
    return log


def stored(archive, conversation="default"):
    """Every object, by name."""
    folders = ("objects/", "passes/", "corrections/")
    names = [name for folder in folders for name in archive.store.names(conversation, folder)]
    return dict(zip(names, archive.store.get(conversation, names), strict=True))


def archived(*results, format="anthropic", archive=None, **settings):
    """A compactor whose archive holds the results as blocks #3, #5 and so on."""
    talk = Talk(format).user("Look around.")
    for result in results:
        talk.tools(("Bash", {"command": "look"}, result))
    compactor = Compactor(talk.model, 150_000, archive, **settings)
    compactor.compact(talk.body(), format=format, checkpoint=True)
    return compactor
