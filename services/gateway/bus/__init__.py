"""The gateway's end of the bus.

client        sends commands and questions, and hands on their answers, which may come on `worker_streams`
batch_sender  batches them for one of the `routes`, and sends them again until they are answered
"""
