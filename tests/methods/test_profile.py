import jax
import numpy as np
from scipy import sparse

from gograph.core.task import Labels
from gograph.methods.best import batches as profile
from gograph.methods.best.batches import ProfileObjective, profile_scores
from gograph.methods.best.profile import Profile
from gograph.methods.best.summaries import LabelSummaries, label_directions


def test_training_and_scoring_compute_the_same_network(toy, monkeypatch):
    """Training multiplies signatures on the device and scoring on the host; NumPy checks both."""
    task, method = toy.tasks["mf"], Profile(width=8, dropout=0.0)
    monkeypatch.setattr(profile, "HIDDEN", 0)
    monkeypatch.setattr(profile, "SEQUENCE_ONLY", 0)
    problem = method.problem(task, toy.proteins)
    objective, key, examples = (
        problem.objective(6),
        jax.random.key(0),
        np.array([5, 0, 9, 3, 7, -1]),
    )

    @jax.jit
    def run(data):
        variables, (batch, fits) = objective.init(key, data), objective.sample(data, examples, key)
        return variables, objective.logits(variables, data, batch, key)[0][:5], fits

    variables, logits, fits = jax.device_get(run(problem.data))
    inputs_of = method._reader(method._layout(task, toy.proteins), task, toy.proteins)
    inputs, params = inputs_of(task.train.rows[examples[:5]]), variables["params"]

    def dense(name, values):
        return values @ params[name]["kernel"] + params[name]["bias"]

    def activate(values):
        z = (values - values.mean(1, keepdims=True)) / np.sqrt(values.var(1, keepdims=True) + 1e-5)
        return z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))) / 2

    summed = inputs.signatures.toarray() @ params["signature_kernel"]
    hidden = activate(summed + dense("input", inputs.vectors))
    expected = dense("output", hidden + activate(dense("hidden_0", hidden)))
    assert fits
    np.testing.assert_allclose(logits, expected, atol=2e-3)
    scores = profile_scores(objective.model, [variables], inputs, np.ones(5, bool))
    np.testing.assert_allclose(scores, 1 / (1 + np.exp(-expected)), atol=1e-5)


def test_evidence_is_hidden_by_example_at_the_stated_rates():
    objective = ProfileObjective(None, (("neighbours", 4), ("embedding", 2), ("taxon", 1)), 0)
    examples, key = np.arange(20_000), jax.random.key(0)
    shown = np.asarray(jax.jit(objective.shown)(examples, key))
    kept = (1 - profile.SEQUENCE_ONLY) * (1 - profile.HIDDEN)
    expected = [kept, kept + profile.SEQUENCE_ONLY, kept, kept]
    np.testing.assert_allclose(shown.mean(axis=0), expected, atol=0.01)
    np.testing.assert_array_equal(jax.jit(objective.shown)(examples[::-1], key), shown[::-1])


def test_directions_are_the_singular_vectors():
    labels = (np.random.default_rng(0).random((200, 12)) < np.linspace(0.05, 0.9, 12)).astype("f4")
    labels = labels[labels.any(axis=1)]
    given = Labels(np.arange(len(labels)), sparse.csr_array(labels > 0))
    expected = np.linalg.svd(labels / np.sqrt(labels.sum(axis=1, keepdims=True)))[2]
    found = label_directions(given, np.arange(12), 12)
    np.testing.assert_allclose(np.abs(expected @ found), np.eye(12), atol=1e-2)


def test_the_summary_of_hits_is_their_weighted_mean(toy):
    task, rows = toy.tasks["mf"], np.arange(30)
    labels, hits = task.train.matrix[:, task.terms].toarray(), toy.proteins.hits_of(rows)
    found = LabelSummaries(task.train, task.terms, np.eye(len(task.terms))).of_hits(hits)
    weights = np.zeros((len(rows), len(toy.proteins)))
    weights[hits.owners, hits.targets] = hits.bits**1.5
    weights = weights[:, task.train.rows]
    codes, total = 2 * labels / np.sqrt(labels.sum(axis=1, keepdims=True)), weights.sum(axis=1)
    mean = weights @ codes / total.clip(1e-9)[:, None]
    np.testing.assert_allclose(found, np.c_[mean, total > 0, np.log1p(total) / 10], atol=1e-5)


def test_the_loss_is_cross_entropy_and_soft_f1_over_a_power_of_the_labels():
    rng = np.random.default_rng(0)
    logits, true = rng.normal(size=(4, 9)), (rng.random((4, 9)) < 0.5).astype(float)
    scores, sizes = 1 / (1 + np.exp(-logits)), true.sum(axis=1)
    entropy = -np.log(np.where(true, scores, 1 - scores)).sum(axis=1)
    f1 = 2 * (scores * true).sum(axis=1) / (scores.sum(axis=1) + sizes)
    found = jax.jit(ProfileObjective(None, (), 0, 0.5, 20).losses)(logits, true)
    np.testing.assert_allclose(found, (entropy + 20 * (1 - f1)) / np.sqrt(sizes), rtol=1e-5)
