"""Who a client is, and whether it may connect.

authenticator  its address, origin and user, by its `tokens` and an issuer's `jwks`
names          its nickname
feed           who may not connect, and what users are to be told
"""
