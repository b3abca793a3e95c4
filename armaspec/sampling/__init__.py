"""Any log density in, posterior draws out. Nothing here knows of ARMA models."""
