"""Users' balances, and the ledger that explains every change to them.

ledger   the rows, and the backend's credits and debits
settler  settles rooms' statements, by the rule in `salas.engine.escrow`
"""
