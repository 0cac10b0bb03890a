"""Witnesses of format 1, rewritten for format 2. Nothing here is trusted.

Format 1 left some searches to the checker. Here they are run once more and recorded as hints. The
claim is never rewritten, and the kernel checks the new witness like any other.
"""
