"""Giving a file that has arrived its place in the library. All of this runs inside `LibraryFolder.changing`."""

import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from edge.catalog import sidecar_sites
from edge.catalog.database import Database
from edge.originals import names, store, trash
from edge.originals.folder import INCOMING, LibraryFolder, is_planned, new_upload_path, plan_deletion, plan_move
from edge.originals.store import LibraryFile, Origin
from edge.util.storage import flush, sha256_of

_MAX_STRAYS_TRIED = 20


class Content(NamedTuple):
    """A file's bytes."""

    sha256: str
    size: int
    at: PurePosixPath | None = None  # within the library, if they have arrived whole and are on the disk


class Filing:
    """Chooses paths for files, and plans their renames. Use a new one for each transaction."""

    def __init__(self, db: Database, folder: LibraryFolder) -> None:
        self._db, self._folder = db, folder
        self._arriving: set[int] = set()  # files whose renames are still to come
        self._vacated: set[PurePosixPath] = set()  # and the paths that they will leave

    def find_stray(self, wanted: PurePosixPath, content: Content) -> Content:
        """Look for these bytes among files that the catalog does not know, as after it was restored from a backup.

        Call this before `changing`, since it may read a long clip.
        """
        for path in islice(names.numbered(wanted), _MAX_STRAYS_TRIED):
            if not self._folder.is_taken(path):
                break
            if not store.at_path(self._db, path) and self._holds(path, content):
                return content._replace(at=path)
        return content

    def _holds(self, path: PurePosixPath, content: Content) -> bool:
        """Whether the file at a path has these bytes."""
        if not self._folder.has_whole(path, content.size):
            return False
        with (self._folder.root / path).open("rb") as file:
            return sha256_of(file).hexdigest() == content.sha256

    def _is_sound(self, file: LibraryFile) -> bool:
        return not file.is_damaged and (file.key in self._arriving or self._folder.has_whole(file.path, file.size))

    def _is_free(self, path: PurePosixPath) -> bool:
        return not store.at_path(self._db, path) and (path in self._vacated or not self._folder.is_taken(path))

    def _paths_for(self, origin: Origin, folder: PurePosixPath) -> Iterator[PurePosixPath]:
        """Yield the paths that a file may get. A RAW file and its JPEG get the same number, and no other photo does."""
        wanted = folder / names.safe_name(origin.source.name)
        partners = store.starting_with(self._db, origin.device, origin.source.with_name(f"{origin.source.stem}."))
        for source, file in reversed(partners):
            if file.path.parent == folder and source.stem == origin.source.stem and source != origin.source:
                yield file.path.with_suffix(wanted.suffix)
        yield from (path for path in names.numbered(wanted) if not store.has_stem(self._db, path))

    def free_path(self, origin: Origin, folder: PurePosixPath) -> PurePosixPath:
        return next(filter(self._is_free, self._paths_for(origin, folder)))

    def _bring(self, source: PurePosixPath, file: LibraryFile) -> LibraryFile:
        self._folder.make_folder(file.path.parent)  # which may refuse, and must do so before the commit
        if source != file.path:
            plan_move(self._db, source, file.path)
        self._arriving.add(file.key)
        return file

    def _add(self, content: Content, at: PurePosixPath, path: PurePosixPath) -> LibraryFile:
        path = path if at.is_relative_to(INCOMING) else at  # a stray stays where it is
        return self._bring(at, store.add_file(self._db, path, content.sha256, content.size))

    def _discard(self, path: PurePosixPath | None) -> None:
        # Two files of one offer may have the same bytes, which have then arrived only once.
        if path and path.is_relative_to(INCOMING) and not is_planned(self._db, path):
            (self._folder.root / path).unlink(missing_ok=True)

    def _repair(self, file: LibraryFile, at: PurePosixPath) -> LibraryFile:
        if self._folder.is_taken(file.path):  # someone may have edited it there
            trash.keep_damaged(self._db, file)
        store.update_file(self._db, file := file._replace(is_damaged=False))
        return self._bring(at, file)

    def keep(
        self, content: Content, origin: Origin, folder: PurePosixPath, photo: int | None = None
    ) -> LibraryFile | None:
        """Return the library's file with these bytes, or `None` if they are needed and have not arrived.

        With `photo`, an earlier version of the same file makes way for this one, and goes to the trash.
        """
        db = self._db
        same = next(
            (each for each in store.with_hash(db, content.sha256) if not names.is_sidecar_name(each.path.name)), None
        )
        is_there = same and self._is_sound(same)
        if not is_there and not content.at:
            return None
        freed = None
        for earlier in store.from_origin(db, origin, photo) if photo else ():
            if earlier.sha256 != content.sha256 and store.is_shared(db, earlier.key, origin):
                store.unlink(db, earlier.key, origin)
            elif earlier.sha256 != content.sha256:
                trash.put(db, [earlier], None)
                freed = earlier.path
        if same and is_there:
            self._discard(content.at)
            return same
        assert content.at
        return (
            self._repair(same, content.at)
            if same
            else self._add(content, content.at, freed or self.free_path(origin, folder))
        )

    def _with_own_bytes(self, content: Content) -> Content:
        """Copy a sidecar's bytes if they have arrived only once, and another sidecar has taken them."""
        if content.at and not is_planned(self._db, content.at):
            return content
        root, copy = self._folder.root, new_upload_path()
        twin = content.at or store.path_with_hash(self._db, content.sha256)
        if not twin or not self._folder.has_whole(twin, content.size):
            return content._replace(at=None)
        shutil.copy2(root / twin, root / copy)
        if not self._holds(copy, content):
            self._discard(copy)
            return content._replace(at=None)
        flush(root / copy)
        flush(root / INCOMING)
        return content._replace(at=copy)

    def _clear_sidecar_path(self, wanted: PurePosixPath, owner: LibraryFile, device: str) -> None:
        """Free a sidecar's path if the file that has it is lost, or is from before its photo was renamed."""
        there = store.at_path(self._db, wanted)
        if not there or there.key in self._arriving:
            return
        if not self._folder.is_taken(wanted):
            store.delete_file(self._db, there.key)
        elif store.is_left_over(self._db, there.key, owner.key, device):
            trash.put(self._db, [there], None)
            self._vacated.add(wanted)

    def keep_sidecar(self, content: Content, origin: Origin, owner: LibraryFile, owner_name: str) -> LibraryFile | None:
        """Do as `keep` for a sidecar, which lies beside its photo however many others have the same bytes."""
        db, wanted = self._db, names.beside(owner.path, owner_name, origin.source.name)
        own = [each for each in store.from_origin(db, origin) if each.path.parent == wanted.parent]
        for file in (*own, store.at_path(db, wanted)):
            if file and file.sha256 == content.sha256 and self._is_sound(file):
                self._discard(content.at)
                return file
        content = self._with_own_bytes(content)
        if not content.at:
            return None
        if wanted.suffix.lower() == ".xmp":
            sidecar_sites.add(db, self._folder.root / owner.path)  # so that `people forget` finds it
        if not own:
            self._clear_sidecar_path(wanted, owner, origin.device)
        for earlier in own:
            if not store.is_shared(db, earlier.key, origin):
                # Its next version is written at every change of a tag, so the last one is not kept.
                plan_deletion(db, earlier.path)
                store.update_file(
                    db, newer := LibraryFile(earlier.key, earlier.path, content.sha256, content.size, False)
                )
                return self._bring(content.at, newer)
            store.unlink(db, earlier.key, origin)
        return self._add(content, content.at, next(filter(self._is_free, names.numbered(wanted))))

    def keep_apart(self, content: Content, origin: Origin, folder: PurePosixPath) -> LibraryFile:
        """Keep a file even if another has the same bytes: a sidecar whose photo is not known yet."""
        assert content.at
        for file in store.from_origin(self._db, origin):
            if file.sha256 == content.sha256 and self._is_sound(file):
                self._discard(content.at)
                return file
        return self._add(content, content.at, self.free_path(origin, folder))

    def move(self, file: LibraryFile, wanted: PurePosixPath) -> LibraryFile:
        """Give a file of the library another path, or the next free one like it."""
        if file.path == wanted:
            return file
        moved = file._replace(path=next(filter(self._is_free, names.numbered(wanted))))
        store.update_file(self._db, moved)
        self._vacated.add(file.path)
        return self._bring(file.path, moved)

    def drop(self, file: LibraryFile) -> None:
        """Delete a file whose bytes another has."""
        store.delete_file(self._db, file.key)
        plan_deletion(self._db, file.path)
