"""The parsed model of a DXIL program. It is the one package that other plugins may import."""
