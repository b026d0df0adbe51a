"""A case: one stage with just the settings that it reads, and the key that it is stored under."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from walklab.errors import InputError
from walklab.io.options import input_files
from walklab.pipeline.config.custom import UsersFile
from walklab.pipeline.config.groups import GROUPS, OPTION_KEYS
from walklab.pipeline.config.options import Size
from walklab.pipeline.planning.fingerprint import (
    code_digest,
    digest,
    file_digest,
    library_digest,
    library_versions,
)
from walklab.pipeline.running.store import Store
from walklab.pipeline.stages.stage import Spec
from walklab.pipeline.user_code.inspection import Inspector
from walklab.pipeline.user_code.reads import Reads, first_current

MAX_EDGES = 200_000_000
UNREAD_BITS = 18  # a guess at k, where only a file can tell


class Key(NamedTuple):
    """Kept in four parts, so that the store's file names alone tell why a case is missing."""

    spec: str
    files: str
    code: str
    libraries: str

    def __str__(self) -> str:
        return "-".join(self)


@dataclass(frozen=True)
class Case:
    """`params`, `inputs` and `files` include those of the stages that this one builds on."""

    stage: str
    key: str
    #: Flat settings, such as "graph" and "graph.n". A path is the file's name alone.
    params: dict[str, Any]
    #: The key of each input stage.
    inputs: dict[str, str]
    #: Where each path setting really points.
    paths: dict[str, str]
    #: The SHA-256 of each file that those paths bring in.
    files: dict[str, str]
    #: What the graph or target is called in labels.
    subject: str
    size: tuple[float, float]
    #: The rule that computes it, and a guess of what that takes.
    topic: str
    seconds: float
    megabytes: float
    #: The stage's name in the registry.
    entry: str
    #: Where a user's code starts its relative paths; "" if the case rests on none.
    folder: str
    #: The stamps that its key assumes of the files that it reads itself, and not through an input.
    own_files: dict[str, str]
    #: If its key covers all that the user's code returns, whatever that reads: a digest, by call.
    returns: dict[str, str]

    @property
    def seed(self) -> int:
        """From the base seed and the parameters, never from the code or the order of cases."""
        return int(self.key[:15], 16)


class CaseBook:
    """Turns specs into cases, merging equal ones. Inputs come before the cases that need them."""

    def __init__(self, inspector: Inspector, store: Store | None = None) -> None:
        self.cases: dict[str, Case] = {}
        #: What a user should know of the plan.
        self.notes: dict[str, None] = {}
        self._inspector, self._store = inspector, store
        #: In the key of a result that no other run may use.
        self._occasion = uuid.uuid4().hex
        self._known: dict[Any, Case] = {}
        self._digests: dict[Path, dict[str, str]] = {}

    def add(self, spec: Spec) -> Case:
        inputs = [self.add(each) for each in spec.inputs]
        # Equal options are one object, which its Point keeps alive.
        settings = [(k, id(v) if k in OPTION_KEYS else v) for k, v in spec.settings.items()]
        identity = (spec.stage.name, *settings, *(case.key for case in inputs))
        if identity not in self._known:
            case = self._make(spec, inputs)
            self._known[identity] = self.cases.setdefault(case.key, case)
        return self._known[identity]

    def _make(self, spec: Spec, inputs: list[Case]) -> Case:
        params, paths, files = (
            _merged(getattr(case, part) for case in inputs) for part in ("params", "paths", "files")
        )
        subject, size = (inputs[0].subject, inputs[0].size) if inputs else ("", None)
        own_files: dict[str, str] = {}
        for key, value in spec.settings.items():
            if key not in OPTION_KEYS:
                params[key] = value
                continue
            option = located = value
            if option.settings().get("path") is not None:
                path = self._inspector.locate(f"{key}.path", option.path)
                found = option.inspected.sources if option.is_users_file else self._digest(path)
                files |= found
                own_files |= (option.inspected.declared if option.is_users_file else {}) | found
                paths[f"{key}.path"] = str(path)
                located = option.model_copy(update={"path": path})
                option = option.model_copy(update={"path": path.name})
            params |= {key: option.name} if key in GROUPS else {}
            params |= {f"{key}.{field}": item for field, item in option.settings().items()}
            if key == "graph":
                k = spec.settings.get("k", 0)
                subject, size = option.describe(), located.size(k)
                _refuse_huge_graph(f"{subject} k={k}" if k else subject, size.edges)
        if size is None:
            size = _hypercube(params.get("k", UNREAD_BITS))
        elif "target" in spec.settings and not spec.settings["target"].on_nodes:
            size = _hypercube(size[0])
        stage, earlier = spec.stage, [Key(*case.key.split("-")) for case in inputs]
        own = {k: v for k, v in spec.settings.items() if k in OPTION_KEYS and v.is_users_file}
        returns = {key: self._returned(key, option, params | paths) for key, option in own.items()}
        marks = [self._mark(own[key], Path(paths[f"{key}.path"]), returns[key]) for key in own]
        # A user's code may call any part of walklab.
        code = code_digest(stage.module), own and library_digest()
        identity = Key(
            digest([stage.name, params], 20),
            digest([list(files.values()), marks, *(key.files for key in earlier)]),
            digest([code, *(key.code for key in earlier)], 10),
            digest(library_versions(), 6),
        )
        runs_users_code = bool(own) or any(case.folder for case in inputs)
        needs = _merged(case.inputs for case in inputs)
        for case in inputs:
            # A changed graph takes the place of the plain one that it builds on.
            needs |= {f"plain {case.stage}": needs[case.stage]} if case.stage in needs else {}
            needs[case.stage] = case.key
        return Case(
            stage.name,
            str(self._current(identity) if runs_users_code else identity),
            params,
            needs,
            paths,
            files,
            subject,
            size,
            stage.topic.value,
            *stage.cost(Size(*size), spec.settings),
            entry=stage.entry,
            folder=str(self._inspector.folder) * runs_users_code,
            own_files=own_files,
            returns=_merged(returns.values()) if all(returns.values()) else {},
        )

    def _returned(self, key: str, option: UsersFile, params: dict[str, Any]) -> dict[str, str]:
        """Code that may read unseen is known by what it returns, where that can be listed."""
        if not option.inspected.unseen or key not in GROUPS:
            return {}
        read = (key, *option.reads())
        own = {k: v for k, v in params.items() if k.partition(".")[0] in read}
        return self._inspector.returned(Path(params[f"{key}.path"]), key, own)

    def _mark(self, option: UsersFile, path: Path, returned: dict[str, str]) -> list[Any]:
        """What a user's results depend on besides its sources.

        Its place counts, since it may read files beside it.
        """
        found = option.inspected
        mark = [str(path), str(self._inspector.folder), found.libraries, found.declared, returned]
        if found.unseen and not returned:
            mark.append(self._occasion)
            note = (
                f"{path.name} uses {', '.join(found.unseen)}, whose reading walklab cannot see, so "
                "it runs again every time. To keep its results, list all that it reads in it: "
                'READS = ["data.parquet"].'
            )
            self.notes[note] = None
        return mark

    def _current(self, key: Key) -> Key:
        """The key under which nothing is stored that read a file which has since changed."""

        def reads_under(files: str) -> Reads:
            result = self._store and self._store.read(str(key._replace(files=files)))
            return result.get("reads", []) if result else []

        return key._replace(files=first_current(key.files, reads_under, len(key.files)))

    def _digest(self, path: Path) -> dict[str, str]:
        if path not in self._digests:
            self._digests[path] = {str(each): file_digest(each) for each in input_files(path)}
        return self._digests[path]


def _refuse_huge_graph(label: str, edges: float) -> None:
    if edges > MAX_EDGES:
        raise InputError(
            f"The graph {label} would have about {edges:.2g} edges; the limit is {MAX_EDGES:,}."
        )


def _hypercube(k: float) -> Size:
    """What is listed of it: every state, or past k = 24 some thousands of chains."""
    return Size(2.0**k, k * 2.0**k) if k <= 24 else Size(k, 2_000 * k)


def _merged(mappings: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for mapping in mappings for key, value in mapping.items()}
