"""What each stage gives its lanes and takes from them. A method `op_some_name` is the DXIL operation SomeName."""
