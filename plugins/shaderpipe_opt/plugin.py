"""What this package supplies to the host."""

from shaderpipe.hooks import STRUCTURED, Pass

_SUMMARIES = {
    "group-arrays": "turn flattened groupshared arrays back into arrays of vectors",
    "split-arrays": "turn a flattened local array into one array for each component",
    "join-stores": "fill a local array with one store",
    "mark-unroll": "ask for short loops through an array to be unrolled",
    "rebuild-matrices": "turn multiply-adds back into matrix products",
    "vectorize": "turn like operations on components into one on a vector",
    "share-values": "compute each value once",
}


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass(name, summary, f"shaderpipe_opt.{name.replace('-', '_')}:run", needs=(STRUCTURED,))
        for name, summary in _SUMMARIES.items()
    ]
