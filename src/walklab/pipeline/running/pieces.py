"""The pieces of a split mixing time: computing one into the store, and reading them back."""

from collections.abc import Iterator
from contextlib import suppress

from walklab.chains.split import Rounds, Share, share_of
from walklab.errors import OutOfReach
from walklab.pipeline.planning.batches import ROUNDS, Piece
from walklab.pipeline.running.executor import Executor, InputFailed
from walklab.pipeline.running.store import Store


def compute_piece(executor: Executor, piece: Piece) -> None:
    """If it cannot be had, the case's own job does without it, or says what is wrong."""
    store = executor.run.store
    if _share(store, piece) is not None:
        return
    task = executor.task(executor.cases[piece.case])
    earlier = stored_rounds(store, piece.case, piece.pieces)[: piece.round]
    with suppress(OutOfReach, InputFailed):
        share = share_of(
            task.chain, task["eps"], task["budget"], earlier, piece.number, piece.pieces
        )
        executor.store(piece.key, {"request": share.request}, {"sums": share.sums})


def stored_rounds(store: Store, case: str, pieces: int) -> Rounds:
    """For each round, the shares that are in the store. They are read one at a time."""

    def shares(round: int) -> Iterator[Share]:
        found = (_share(store, Piece(case, round, number, pieces)) for number in range(pieces))
        return (share for share in found if share is not None)

    return [shares(round) for round in range(ROUNDS)]


def forget_pieces(store: Store, case: str, pieces: int) -> None:
    for round in range(ROUNDS):
        for number in range(pieces):
            store.forget(Piece(case, round, number, pieces).key)


def _share(store: Store, piece: Piece) -> Share | None:
    result = store.read(piece.key)
    arrays = store.read_arrays(piece.key) if result else None
    if not result or not arrays:
        return None
    return Share(result["request"], piece.number, piece.pieces, arrays["sums"])
