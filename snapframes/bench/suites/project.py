"""The made-up code base that a generated history is about: its names, sentences and source files."""

from collections.abc import Iterator, Sequence

from snapframes.bench.suites.phrasebook import Phrasebook, Values

_NOUNS = """account address audit batch booking bundle cart channel charge config contract coupon cursor customer
device digest document draft event export feed filter grant invoice job ledger lease member message metric order
packet page payment permit plan policy price profile quota receipt record refund region report route schedule schema
segment session shipment signal slot stream task tenant ticket token upload user vendor webhook"""
_VERBS = """apply build check close collect compute create decode delete encode expire fetch find flush format load
merge normalize open parse publish read refresh register render resolve retry save send split sync update validate
write"""
_FIELDS = "id name status created_at updated_at total count owner version kind amount expires_at tags limit offset url"
_FOLDERS = "api core db jobs models services storage web auth billing search sync"
NOUNS, VERBS, FIELDS, FOLDERS = (words.split() for words in (_NOUNS, _VERBS, _FIELDS, _FOLDERS))

# By file ending: one indent, a comment's opening and a block's closing.
_SYNTAX = {
    "py": ("    ", "# ", ""),
    "ts": ("  ", "// ", "}"),
    "go": ("\t", "// ", "}"),
}
_IMPORTS = {
    "py": ("from app.{folder}.{noun} import {Noun}, {func}", "from app.{folder} import {other}s"),
    "ts": ('import {{ {Noun}, {camel} }} from "../{folder}/{noun}";', 'import type {{ {Other} }} from "./{other}";'),
    "go": ('import "example.com/app/{folder}/{noun}"',),
}
_HEADS = {
    "py": (
        "def {func}({noun}: {Noun}, *, {field}: int = {small}) -> {Other} | None:",
        "async def {func}(db, {noun}_id: str, {other}s: list[{Other}]):",
        "def _{func}({noun}, {other}=None):",
    ),
    "ts": (
        "export async function {camel}({noun}: {Noun}, options: Options = {{}}): Promise<{Other}[]> {{",
        "function {camel}({noun}Id: string, {other}?: {Other}) {{",
    ),
    "go": ("func (s *{Noun}Store) {camel}(ctx context.Context, {other} *{Other}) (*{Noun}, error) {{",),
}
_OPENERS = {
    "py": (
        "if {noun}.{field} is None:",
        "for {other} in {noun}.{other}s:",
        "if len({other}s) > {n} and not force:",
        "with db.transaction() as tx:",
        "while {noun}.{field} < deadline:",
        'if "{field}" not in {noun}:',
    ),
    "ts": (
        "if (!{noun}?.{field}) {{",
        "for (const {other} of {noun}.{other}s) {{",
        'if ({noun}.{field} === "{verb}" && retries < {small}) {{',
    ),
    "go": ("if err != nil {{", "for _, {other} := range {noun}.{Other}s {{", "if len({other}s) == 0 {{"),
}
_STATEMENTS = {
    "py": (
        "{noun} = {func}({other}, {field}={other}.{field})",
        "{other}s = [item for item in {noun}.items if item.{field}]",
        'logger.info("{verb} {noun} %s for {other} %s", {noun}.id, {other}.{field})',
        '{noun}.{field} = payload.get("{field}", {small})',
        "result = await client.{func}({noun}_id, timeout={n} / 1000)",
        'seen[{noun}.id] = {{"{field}": {other}.{field}, "source": "{folder}"}}',
        "total += {noun}.{field} * {small}",
        'metrics.increment("{folder}.{noun}.{verb}")',
        "{noun}s.sort(key=lambda row: (row.{field}, row.id))",
    ),
    "ts": (
        "const {noun} = await {camel}({other}.{field}, {{ limit: {n} }});",
        "const {other}s = {noun}s.filter((item) => item.{field} !== undefined);",
        "logger.debug(`{verb} {noun} ${{{noun}.id}}`);",
        "cache.set({noun}.id, {{ ...{other}, {field}: Date.now() }});",
        'emit("{noun}:{verb}", {other});',
    ),
    "go": (
        "{noun}, err := s.{camel}(ctx, {other}.ID)",
        "{other}s = append({other}s, {Other}{{ID: {noun}.ID, Limit: {n}}})",
        'log.Printf("{verb} {noun} %s: %v", {noun}.ID, err)',
        "defer {noun}.Close()",
    ),
}
_EXITS = {
    "py": ("return {noun}", 'raise {Noun}Error(f"cannot {verb} {{{other}.id}}")', "return {func}({other})"),
    "ts": ("return {noun};", 'throw new {Noun}Error("cannot {verb} {other}");'),
    "go": ("return {noun}, nil", 'return nil, fmt.Errorf("{verb} {noun}: %w", err)'),
}
_DEEPEST = 4


class Project:
    """`book` is the language of the moment: `turn_page` draws it anew."""

    def __init__(self, books: Sequence[Phrasebook], values: Values) -> None:
        self.rng, self._books = values.rng, books
        self.book = books[0]
        self._services = {id(book): [values.cue(book) for _ in range(12)] for book in books}

    def turn_page(self) -> None:
        self.book = self.rng.choice(self._books)

    def path(self, ending: str = "py") -> str:
        rng = self.rng
        return f"src/{rng.choice(FOLDERS)}/{rng.choice(NOUNS)}{rng.choice(('', 's', '_store', '_client'))}.{ending}"

    def fill(self, *patterns: str) -> str:
        """One of the patterns, with random names in its fields."""
        rng = self.rng
        noun, other, verb = rng.choice(NOUNS), rng.choice(NOUNS), rng.choice(VERBS)
        return rng.choice(patterns).format(
            noun=noun,
            Noun=noun.title(),
            other=other,
            Other=other.title(),
            verb=verb,
            func=f"{verb}_{noun}",
            camel=verb + noun.title(),
            field=rng.choice(FIELDS),
            folder=rng.choice(FOLDERS),
            file=self.path(),
            service=rng.choice(self._services[id(self.book)]),
            n=rng.randrange(10, 10 ** rng.randrange(2, 5)),
            small=rng.randrange(2, 10),
            hash=f"{rng.getrandbits(40):010x}",
        )

    def sentence(self, sort: str) -> str:
        return self.fill(*self.book.sentences[sort])

    def prose(self, sort: str, most: int) -> str:
        patterns = self.rng.sample(self.book.sentences[sort], self.rng.randint(1, most))
        return self.book.space.join(map(self.fill, patterns))

    def source(self, ending: str, functions: int) -> str:
        imports = "\n".join(self.fill(*_IMPORTS[ending]) for _ in range(self.rng.randint(1, 4)))
        return "\n\n".join([imports, *("\n".join(self.function(ending)) for _ in range(functions))])

    def function(self, ending: str) -> list[str]:
        closing = _SYNTAX[ending][2]
        return [self.fill(*_HEADS[ending]), *self._body(ending, 1), *filter(None, [closing])]

    def _body(self, ending: str, depth: int) -> Iterator[str]:
        rng, (unit, comment, closing) = self.rng, _SYNTAX[ending]
        indent = unit * depth
        for _ in range(rng.randint(1, max(1, 6 - 2 * depth) + 1)):
            if rng.random() < (0.5 if self.book.letters else 0.15):
                yield indent + comment + self.sentence("comments")
            if depth < _DEEPEST and rng.random() < 0.33:
                yield indent + self.fill(*_OPENERS[ending])
                yield from self._body(ending, depth + 1)
                yield from [indent + closing] * bool(closing)
            else:
                yield indent + self.fill(*_STATEMENTS[ending])
        if depth == 1 or rng.random() < 0.25:
            yield indent + self.fill(*_EXITS[ending])
