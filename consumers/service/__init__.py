"""The running service, behind whichever interface.

A post reaches `Service.publish`, which dates its events. Without Kafka, `writer` applies and
commits them. With it they go to a topic, and `kafka/follower.py` does so as it reads them back.
"""
