"""What differs from stage to stage. `base.Stage` is the seam, and `table` lists the stages."""
