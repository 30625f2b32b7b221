"""From statements to text."""
