"""The gateway's end of the bus.

client        sends commands and questions, and hands on their answers, which may come on `worker_streams`
batch_sender  batches them as far as their `credit` goes, and sends them again until they are answered
"""
