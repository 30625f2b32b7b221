"""An interpreter of DXIL itself, which shares nothing with the translator but the parser.

    reference = Reference(program)                  # from `interpreter`; the rest is in `model` and `expected`
    result = reference.run(Dispatch((2, 1, 1)), {Register("u", 0): Buffer(bytes(512))}, Freedom(wave_size=8))
    result.resources[Register("u", 0)].disagrees(bytes_from_the_device)

A value is the set of all that a device may compute: a float is an interval, and an integer has unknown bits. A lane
whose branch is in doubt goes both ways.
"""
