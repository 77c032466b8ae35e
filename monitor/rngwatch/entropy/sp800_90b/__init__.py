"""NIST SP 800-90B: the non-IID estimators of section 6.3, the restart test and the cutoffs.

An estimator takes *symbols*, which are numbered from 0 without gaps, one a byte. It returns their
min-entropy in bits a symbol, or None if it cannot run on them. Where the standard's text leaves
room, they do as NIST's ea_non_iid does.
"""
