"""The `bind` pass: where resources, inputs and outputs go."""
