"""All that touches the internals of Numba, PyTensor and nutpie. Nothing here knows of ARMA models.

tests/compiled/ checks each assumption about those libraries, so that an upgrade fails there first.
"""
