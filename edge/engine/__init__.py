"""The public Python API: one method for each thing that a person can ask for."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from edge.catalog import files as file_store
from edge.catalog import jobs, large_model
from edge.engine.live import Live
from edge.events import deriving
from edge.lookup import Name
from edge.maintenance import backups
from edge.originals import trash as library_trash
from edge.originals.folder import LibraryFolder
from edge.originals.trash import Trashed
from edge.places import edits as place_edits
from edge.places.venue_index import venues_of
from edge.records import OnProgress, Tag
from edge.second_look import store as second_look_store
from edge.settings import default_home
from edge.sidecars.export import ExportReport, export_photos
from edge.tags import by_name, custom_store
from edge.tags import custom as custom_tags
from edge.tags import suggestions as tag_suggestions
from edge.tags.custom_store import TAG_SKILL
from edge.tags.topics import Theme
from edge.training import review, side_effects
from edge.training.review import Outcome, Question
from edge.training.side_effects import SideEffects
from edge.util.extras import need
from edge.util.storage import PathLike, expanded, real_paths
from edge.util.text import tag_key
from edge.vision.siglip.pack import fetch_large_pack
from edge.vision.siglip.towers import towers_in

# The decoders and the model are imported on first use, so that listing and editing start quickly.
if TYPE_CHECKING:
    from edge.ingest.scan import OnProblem, ScanReport
    from edge.originals.verifying import VerifyReport
    from edge.sidecars.writer import SidecarReport
    from edge.training.evaluation import Evaluation
    from edge.training.train import Training


class Engine(Live):
    """One catalog and one model. Use it from one thread at a time; other processes may share the catalog.

    The methods that read are in `Browsing`, those that edit in `Editing`, and a camera's in `Live`. The ones here scan,
    learn and export.
    """

    def scan(
        self,
        *paths: PathLike,
        jobs: int | None = None,
        gpx: PathLike | Iterable[PathLike] = (),
        fixed: bool | None = None,
        xmp: bool | None = None,
        dry_run: bool = False,
        on_progress: OnProgress = lambda done, total: None,
        on_problem: "OnProblem" = lambda problem: None,
        on_second_look: OnProgress = lambda done, total: None,
    ) -> "ScanReport":
        """Catalog the photos in these files and folders. A bad file is reported, and the rest go on.

        With `xmp`, their sidecars are brought up to date, or with `dry_run` only listed. `None` leaves `jobs`, `fixed`
        and `xmp` to the settings. If the large model is on, it then looks at every photo that waits for it.
        """
        from edge.ingest.scan import scan

        self._db.open_for_writing()
        return scan(
            self._db,
            self.settings.overridden(jobs=jobs, fixed=fixed, xmp=xmp),
            real_paths(paths),
            gpx=real_paths(gpx),
            dry_run=dry_run,
            on_progress=on_progress,
            on_problem=on_problem,
            on_second_look=on_second_look,
        )

    def enable_large_model(self) -> None:
        """Turn the large model on for this catalog, after downloading and building it if need be.

        Photos get their second look from the next `scan`, or from a hub or a watch that runs on the catalog.
        """
        fetch_large_pack(self.settings.models)
        self._switch_large_model(on=True)

    def disable_large_model(self) -> None:
        """Go back to the small model's tags. What the large one has seen is kept, for when it is turned on again."""
        self._switch_large_model(on=False)

    def _switch_large_model(self, *, on: bool) -> None:
        with jobs.editing(self._db):
            second_look_store.set_on(self._db, on=on)

    def import_places(self, *files: PathLike) -> dict[str, int]:
        """Import venues from OpenStreetMap extracts or an exported index, and return how many each extract has."""
        self._db.open_for_writing()
        counts = place_edits.import_venues(venues_of(self._db), [expanded(file) for file in files])
        jobs.refresh(self._db)
        return counts

    def recluster(self, method: str, exif: Sequence[str] = ()) -> None:
        """Group all photos by "streaming", "agglomerative" or "louvain" clustering from now on. Edits stay."""
        deriving.choose_clustering(self._db, method, exif)
        jobs.refresh(self._db)

    def train(self, *, only_tags: bool = False) -> "Training":
        """Learn people's own tags and habits, and choose the best classifier for the events that they have labelled."""
        from edge.training.train import train
        from edge.vision.packs import find_pack

        jobs.refresh(self._db)
        training = train(self._db, find_pack(self.settings.models, self.settings.model).model_id, only_tags=only_tags)
        jobs.refresh(self._db)
        return training

    def teach(self, name: str, *, label: bool = False, forget: bool = False) -> None:
        """Have the large model find a tag of your own from its name alone, or with `label` a label for events.

        Examples then make it better at the next `train`. `forget` takes the name back.
        """
        from edge.training.train import fit_names, store_fitted

        if not forget and large_model.is_on(self._db):
            towers_in(self.settings.models).text.get()  # if that fails, nothing has been recorded
        with jobs.editing(self._db):
            by_name.teach(self._db, "label" if label else "tag", name, is_taught=not forget)
        if not forget:
            store_fitted(self._db, fit_names(self._db))
        jobs.refresh(self._db)

    def suggest_tags(self, photo: Name, member: str | None = None, limit: int = 8) -> list[Tag]:
        """Suggest tags for a photo, likeliest first, for `member` or else for whoever took it."""
        jobs.refresh(self._db)
        return tag_suggestions.suggest(self._db, self._photo(photo), member, limit)

    def themes(self) -> list[Theme]:
        """Return the components and perspectives that `train` found in the household's tags."""
        return tag_suggestions.themes(self._db)

    def trust(self) -> dict[str, tuple[float | None, bool]]:
        """Return the mastery of each custom "tag NAME" and answered-for "label NAME", and whether it is trusted."""
        jobs.refresh(self._db)
        fresh = {f"{TAG_SKILL}{tag_key(name)}": (None, True) for name in custom_tags.custom_tag_names(self._db)}
        return {**fresh, **custom_store.trust(self._db)}

    def questions(self, limit: int = 10) -> list[Question]:
        """List the questions for `review`, the most useful first."""
        jobs.refresh(self._db)
        return review.questions(self._db, limit)

    def answer(self, question: Question, yes: bool) -> Outcome:
        """Record an answer. It changes nothing if someone has answered the question meanwhile."""
        with jobs.editing(self._db):
            return review.answer(self._db, question, yes)

    @contextmanager
    def side_effects(self) -> Iterator[SideEffects]:
        """Count what the block's edits change besides what they are about. The counts are there once it has ended."""
        jobs.refresh(self._db)
        before, found = side_effects.snapshot(self._db), SideEffects()
        yield found
        found.count(before, side_effects.snapshot(self._db))

    def evaluate(self, *truth: PathLike, on_progress: OnProgress = lambda done, total: None) -> "Evaluation":
        """Score each clusterer and classifier against folders of albums, or CSV files."""
        need("evaluating", "learn")
        from edge.training.evaluation import evaluate

        jobs.refresh(self._db)
        return evaluate(self._db, real_paths(truth), on_progress)

    def export_places(self, file: PathLike) -> None:
        venues_of(self._db).copy_to(expanded(file))

    def export(self, event: Name, folder: PathLike) -> ExportReport:
        return export_photos(self._db, self.photos(event=event), expanded(folder))

    def verify(self, on_progress: OnProgress = lambda done, total: None) -> "VerifyReport":
        """Read the hub's library again. A file that has lost its hash is fetched again from a device that has it."""
        from edge.originals.verifying import verify

        return verify(self._db, on_progress)

    def reset_library(self) -> "VerifyReport":
        """Take the library folder as it now is, after its drive was lost. What it lacks is fetched again."""
        self._db.open_for_writing()
        LibraryFolder(self.settings).start(self._db)
        library_trash.forget_lost(self._db)
        return self.verify()

    def trash(self) -> list[Trashed]:
        """List what is in the library's trash, the latest last."""
        return library_trash.contents(self._db)

    def restore_from_trash(self, *numbers: int, all_photos: bool = False) -> list[Path]:
        """Bring these entries back from the trash, and with `all_photos` every removed photo. Returns their files."""
        from edge.ingest.upload_tagging import restore

        return restore(self._db, numbers, all_photos=all_photos)

    def empty_trash(self) -> int:
        """Delete all that is in the trash for good, and return how many entries that was."""
        return library_trash.empty(self._db, LibraryFolder(self.settings), only_expired=False)

    def backup(self, file: PathLike) -> None:
        """Write the catalog, the keys and the settings to one file, even while another process is at work."""
        backups.back_up(self.settings.home, expanded(file).resolve())

    @classmethod
    def restore(cls, file: PathLike, home: PathLike | None = None, *, replace: bool = False) -> backups.Restored:
        """Put a backup in the place of a home folder's catalog, which nothing may have open.

        It takes `replace` to do so where the home folder has the photos of another catalog.
        """
        folder = expanded(home) if home else default_home()
        restored = backups.restore(expanded(file), folder.absolute(), replace=replace)
        with cls(folder) as engine:
            jobs.run_all(engine._db)  # which erases whoever has been forgotten since
        return restored

    def remove_xmp(self, *paths: PathLike, dry_run: bool = False) -> "SidecarReport":
        """Take all that edgetag wrote out of the sidecars here, and delete those that then hold nothing of anyone's."""
        from edge.ingest.scanner import Scanner, core_count
        from edge.sidecars.writer import take_out

        roots = real_paths(paths)
        # A tag that a person deleted in a sidecar must be noted before the evidence goes.
        known = [copy.path for root in roots for copy in file_store.present_under(self._db, root) if copy.path.exists()]
        if known and not dry_run:
            for _ in Scanner(self._db).run(known, core_count()):
                pass
        return take_out(roots, dry_run=dry_run)
