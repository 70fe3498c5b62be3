import collections

listeners = collections.defaultdict(list)
def publish(topic, payload):
    for listener in listeners[topic]:
        listener(payload)
