"""Functions as statements that WGSL can say: within its limits on nesting, with barriers in uniform control flow."""
