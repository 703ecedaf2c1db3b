import { Matrix, solve } from 'ml-matrix';
import { sumBy } from '../../primitives/collections.ts';

const ITERATIONS = 30;
/** How strongly the weights are drawn to those of reacting. It decides only where the examples leave them open. */
const RIDGE = 0.1;
/** A residual counts as at least this share of the mean one, since its inverse is a weight. */
const SMOOTHING = 0.02;

export interface Example {
  features: number[];
  target: number;
  weight: number;
}

/**
 * The weights with the least pinball loss, by iteratively reweighted least squares. The first feature alone is where it
 * starts.
 */
export function fitQuantile(examples: Example[], quantile: number): number[] {
  const [first] = examples;
  if (!first) return [1];
  const columns = new Matrix(examples.map(({ features }) => features)).transpose();
  const ridge = Matrix.eye(columns.rows, columns.rows, RIDGE);
  const prior = Matrix.columnVector(first.features.map((_, index) => (index === 0 ? 1 : 0)));
  const total = sumBy(examples, ({ weight }) => weight);

  let weights = prior;
  for (let iteration = 0; iteration < ITERATIONS; iteration += 1) {
    const fitted = weights.transposeMultiply(columns).getRow(0);
    const residuals = examples.map(({ target }, index) => Math.abs(target - (fitted[index] ?? 0)));
    const usual = examples.reduce((sum, { weight }, index) => sum + weight * (residuals[index] ?? 0), 0) / total;
    const pulls = examples.map(
      ({ weight }, index) => weight / Math.max(residuals[index] ?? 0, SMOOTHING * usual, 1e-6),
    );
    const aims = examples.map(
      ({ target, weight }, index) => (pulls[index] ?? 0) * target + (2 * quantile - 1) * weight,
    );
    weights = solve(
      columns.mmulByTranspose(pulls).add(ridge),
      columns.mmul(Matrix.columnVector(aims)).add(ridge.mmul(prior)),
    );
  }
  return weights.getColumn(0);
}

export function applyWeights(weights: number[], features: number[]): number {
  return weights.reduce((sum, weight, index) => sum + weight * (features[index] ?? 0), 0);
}
