"""The --out folder: it holds one run's results, and a file that armaspec did not write is never touched."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from armaspec.cli.unlisted import recognise
from armaspec.errors import InputError
from armaspec.files import clear_scratch, replacing, scratch_in, writing

MANIFEST = ".armaspec.json"
# Enough to tell a result that was edited or cut short from another file put in its place.
OPENING_BYTES = 8


class Subfolder(NamedTuple):
    """Where a command resumes from. A killed run cannot list these files, so their names identify them."""

    name: str
    command: str
    file_names: re.Pattern[str]


SUBFOLDERS = (
    Subfolder("fits", "fit-many", re.compile(r"\w{1,40}-[0-9a-f]{20}\.nc")),
    Subfolder("checkpoints", "experiment", re.compile(r"(task-[0-9a-f]{20}|[0-9a-f]{32})\.npy")),
)


class Entry(NamedTuple):
    """A file that a command wrote: its path in the folder, and its checksum and first bytes at that time."""

    name: str
    command: str
    sha256: str
    opening: str


@dataclass(frozen=True)
class ResultsFolder:
    """The folder, the command that now writes to it, and that command's input files."""

    path: Path
    command: str
    sources: tuple[Path, ...] = ()

    def prepare(self, names: Iterable[str]) -> None:
        """Find out before the work, not after it, whether files of these names can be written."""
        with writing(f"to {self.path}"):
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
            self._refuse_to_overwrite(names, self._entries())
            clear_scratch(self.path)
        for subfolder in SUBFOLDERS:
            if subfolder.command == self.command and (self.path / subfolder.name).is_file():
                raise in_the_way(self.path / subfolder.name)

    @contextmanager
    def publishing(self, fits: Collection[Path] = ()) -> Iterator[Path]:
        """Yield an empty folder. If the block succeeds, the files in it replace the earlier run's.

        ``fits`` are the files in fits/ that belong to this run.
        """
        staging = scratch_in(self.path)
        with writing(f"to {self.path}"):
            staging.mkdir()
            try:
                yield staging
                self._publish(staging, fits)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _publish(self, staging: Path, fits: Collection[Path]) -> None:
        earlier = self._entries()
        staged = sorted(staging.iterdir())
        self._refuse_to_overwrite([file.name for file in staged], earlier)
        current = [entry_for(file, file.name, self.command) for file in staged]
        current += [entry_for(file, f"fits/{file.name}", self.command) for file in fits]
        # With both runs listed, every file stays recognisable if this process is killed halfway.
        self._record(earlier + current)
        for file in staged:
            file.replace(self.path / file.name)

        occupied = [self.path / sub.name for sub in SUBFOLDERS if any((self.path / sub.name).glob("*"))]
        names = {entry.name for entry in current}
        others = [entry for entry in earlier if entry.name not in names]
        staying = self._remove_stale(others, has_fits=bool(fits))
        self._remove_unlisted(names | {entry.name for entry in earlier}, has_fits=bool(fits))
        for folder in occupied:
            with suppress(OSError):  # It still holds files.
                folder.rmdir()
        self._record(staying + current)

    def _refuse_to_overwrite(self, names: Iterable[str], entries: list[Entry]) -> None:
        for name in names:
            file = self.path / name
            if self._is_input(file):
                raise InputError(f"The results could overwrite the input {file}. Choose another --out.")
            if file.is_symlink() or file.is_dir():
                raise in_the_way(file)
            if file.exists():
                opening = opening_of(file)
                if not any(entry.name == name and entry.opening.startswith(opening) for entry in entries):
                    raise in_the_way(file)

    def _remove_stale(self, entries: list[Entry], has_fits: bool) -> list[Entry]:
        """Delete the earlier results that are as armaspec wrote them. Returns the entries still needed."""
        staying = []
        for entry in entries:
            file = self.path / entry.name
            if not file.is_file() or file.is_symlink():
                continue
            in_subfolder = "/" in entry.name
            # Each study's files bear its name, so several studies share a folder without confusion.
            other_study = entry.command == self.command == "experiment"
            if other_study or self._is_input(file) or (in_subfolder and self._keeps_fits(has_fits)):
                staying.append(entry)
            elif checksum(file) == entry.sha256:
                file.unlink()
            elif in_subfolder:
                # Without its entry, the edited file would be known by its name, and deleted next time.
                staying.append(entry)
        return staying

    def _remove_unlisted(self, listed: set[str], has_fits: bool) -> None:
        """Delete what earlier runs kept in order to resume."""
        for subfolder in SUBFOLDERS:
            if subfolder.command == self.command and not has_fits:
                continue
            folder = self.path / subfolder.name
            clear_scratch(folder)
            for file in folder.glob("*"):
                is_seed = subfolder.name == "fits" and not has_fits and holds_seed(file)
                is_ours = (is_seed or subfolder.file_names.fullmatch(file.name)) and not file.is_symlink()
                if is_ours and f"{subfolder.name}/{file.name}" not in listed and not self._is_input(file):
                    file.unlink()

    def _keeps_fits(self, has_fits: bool) -> bool:
        """A run in which every series failed, as after a mistyped option, must not cost the earlier fits."""
        return self.command == "fit-many" and not has_fits

    def _is_input(self, file: Path) -> bool:
        return file.exists() and any(source.exists() and file.samefile(source) for source in self.sources)

    def _entries(self) -> list[Entry]:
        """What armaspec has written here, by the manifest or, without a sound one, by the files' looks."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            entries = [Entry(**fields) for fields in json.loads((self.path / MANIFEST).read_bytes())]
            return [entry for entry in entries if re.fullmatch(r"(fits/)?\w[\w.-]*", entry.name)]
        entries = []
        for found in recognise(self.path):
            entry = entry_for(self.path / found.name, found.name, found.command)
            entries.append(entry if found.intact else entry._replace(sha256=""))
        return entries

    def _record(self, entries: list[Entry]) -> None:
        with replacing(self.path / MANIFEST) as scratch:
            scratch.write_text(json.dumps([entry._asdict() for entry in entries], indent=1))


def in_the_way(file: Path) -> InputError:
    """The error for a file that the results would overwrite."""
    return InputError(
        f"{file} is in the way, and armaspec did not write it. Move it, or choose another --out."
    )


def entry_for(file: Path, name: str, command: str) -> Entry:
    """The manifest's entry for a file as it is now."""
    return Entry(name, command, checksum(file), opening_of(file))


def checksum(file: Path) -> str:
    """SHA-256, in hexadecimal."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def opening_of(file: Path) -> str:
    """The first bytes, in hexadecimal."""
    with file.open("rb") as stream:
        return stream.read(OPENING_BYTES).hex()


def holds_seed(file: Path) -> bool:
    """Whether this is the seed that `fit_many` keeps."""
    return file.name == "seed.txt" and file.is_file() and file.read_bytes().isdigit()
