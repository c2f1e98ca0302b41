from qml.revision.task import Method


class EntryForest(Method):
    def revise(self, task):
        from qml.revision.methods.hull import Hull

        r = Hull().revise(task)
        return r._replace(probabilities=0.1 + 0.5 * r.q + 0.3 * task.q)
