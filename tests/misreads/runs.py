"""A history whose early result is drawn, and calls to check against it."""

import snapframes
from tests.histories import Talk

HASH, MISREAD = "9f2c41d07b3e", "9f2c4ld07b3e"
SOURCE = """class Theme {
    private highlightConfig = loadConfig("dark");
    render(width: number): string[] {
        const lines = this.wrap(width - 2);
        if (lines.length > 40) {
            return lines.slice(0, 40);
        }
        return lines;
    }
}"""
NOTES = f"commit {HASH}\nwrote deploy/stork/garozo.csv for job 48213 on 10.4.17.8\nsee src/rkl/parser_utils.py"


def drawn_talk(format="anthropic", notes=NOTES):
    listing = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(SOURCE.split("\n"), 1))
    talk = Talk(format).user("Find the commit that broke the build, and revert it.")
    talk.tools(("Bash", {"command": "git log"}, notes)).tools(("Read", {"path": "theme.ts"}, listing))
    return talk.rounds(14)


def compacted(talk, conversation="default", **settings):
    compactor = snapframes.Compactor(talk.model, 14_000, **settings)
    result = compactor.compact(talk.body(), format=talk.format, conversation=conversation, force=True)
    assert [result.report.blocks[index].fate for index in (2, 4)] == ["frame", "frame"]
    return compactor


def call(name="Bash", id="toolu_1", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def pairs(misreads):
    return [(misread.written, misread.exact) for misread in misreads]
