// https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#label-selectors

/** Commas within the brackets of a set part no terms. */
const listTerms = (selector: string) => selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? [];

/** The test of a listing's `labelSelector` and `fieldSelector`. */
export function toFilter(query: URLSearchParams) {
  const tests = [
    ...listTerms(query.get('labelSelector') ?? '').map(toLabelTest),
    ...listTerms(query.get('fieldSelector') ?? '').map(toFieldTest),
  ];
  return (object) => tests.every((test) => test(object));
}

export function hasLabels({ metadata: { labels = {} } }, wanted = {}) {
  return Object.keys(wanted).every((key) => labels[key] === wanted[key]);
}

function toLabelTest(term: string) {
  const [, key, set, value] = /^([\w./-]+)(?: in \((.*)\)|=(.*))?$/.exec(term) ?? [];
  if (!key) throw new Error(`The label selector "${term}" is not simulated`);
  const allowed = set?.split(',') ?? (value === undefined ? undefined : [value]);
  return ({ metadata: { labels = {} } }) => (allowed ? allowed.includes(labels[key]) : key in labels);
}

function toFieldTest(term: string) {
  const [, path, negation, value] = /^([\w.]+?)(!?)=(.*)$/.exec(term);
  const steps = path.split('.');
  return (object) =>
    (String(steps.reduce((inner, step) => inner?.[step], object) ?? '') === value) !== (negation === '!');
}
