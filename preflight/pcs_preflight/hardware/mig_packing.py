"""Finds a partitioning of several GPUs that yields given node totals."""

from collections.abc import Mapping
from functools import cache
from operator import mul
from typing import NamedTuple

from .mig import Layout, MigModel, MigProfile, maximal_layouts

Counts = tuple[int, ...]


class _Packing(NamedTuple):
    shapes: tuple[MigProfile, ...]
    layouts: tuple[Counts, ...]
    # (weight per shape, the most weight that one GPU holds): a demand above it cannot fit.
    bounds: tuple[tuple[Counts, int], ...]


def _shape(profile: MigProfile) -> MigProfile:
    """Profiles that differ only in engines pack alike, unless a GPU takes fewer than it has room for."""
    if profile.max_instances < len(profile.starts):
        return profile
    return profile._replace(name="", media_engines=())


@cache
def _packing(model: MigModel) -> _Packing:
    shapes = tuple(dict.fromkeys(map(_shape, model.profiles)))
    layouts = maximal_layouts(shapes, model.profiles[0].compute_slices)
    # An instance covers at least so many of any chosen set of slices, wherever it starts.
    step = min(shape.memory_slices for shape in shapes)
    units = model.profiles[0].memory_slices // step
    places = [[((1 << s.memory_slices // step) - 1) << start // step for start in s.starts] for s in shapes]
    weights = {
        tuple(min((place & chosen).bit_count() for place in own) for own in places) for chosen in range(1 << units)
    }
    for index, shape in enumerate(shapes):
        if shape.name:
            weights |= {(*w[:index], w[index] + 1, *w[index + 1 :]) for w in weights}
    bounds = [(w, max(sum(map(mul, w, layout)) for layout in layouts)) for w in sorted(weights) if any(w)]
    # A bound that another implies only costs time.
    needed = [
        (w, room)
        for index, (w, room) in enumerate(bounds)
        if not any(
            all(a * other_room <= b * room for a, b in zip(w, other, strict=True))
            for other, other_room in bounds[index + 1 :]
        )
    ]
    return _Packing(shapes, layouts, tuple(needed))


def partition(model: MigModel, totals: Mapping[str, int], gpus: int) -> list[Layout] | None:
    """Layouts for at most `gpus` GPUs that hold exactly `totals` (profile: count), or `None`."""
    packing = _packing(model)
    profiles = [profile for profile in model.profiles if profile.name in totals]
    if any(totals[profile.name] > profile.max_instances * gpus for profile in profiles):
        return None
    waiting = [
        [p.name for p in profiles if _shape(p) == shape for _ in range(totals[p.name])] for shape in packing.shapes
    ]
    dead_ends: set[tuple[Counts, int]] = set()

    def search(demand: Counts, left: int) -> list[Counts] | None:
        if not any(demand):
            return []
        if (demand, left) in dead_ends:
            return None
        if all(sum(map(mul, w, demand)) <= room * left for w, room in packing.bounds):
            largest = next(index for index, count in enumerate(demand) if count)
            for layout in packing.layouts:
                if layout[largest]:
                    taken = tuple(map(min, layout, demand))
                    rest = search(tuple(map(int.__sub__, demand, taken)), left - 1)
                    if rest is not None:
                        return [taken, *rest]
        dead_ends.add((demand, left))
        return None

    found = search(tuple(map(len, waiting)), gpus)
    if found is None:
        return None
    return [
        tuple(names.pop() for names, count in zip(waiting, taken, strict=True) for _ in range(count)) for taken in found
    ]
