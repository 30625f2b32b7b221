"""WGSL as an output: `passes` rewrite what WebGPU lacks, `flow` shapes the statements, and `printer` writes them."""
