"""The trusted code: only this package turns a claim and a witness into a verdict."""
