"""The providers' request formats: one small codec each, and what is common to reading and writing them."""
