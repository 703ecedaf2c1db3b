export interface Spectrum {
  re: Float64Array;
  im: Float64Array;
}

/** Cooley and Tukey's, by the smallest factor, since a day of minutes is no power of two. */
export function transform({ re, im }: Spectrum, sign: 1 | -1): Spectrum {
  const size = re.length;
  const cos = re.map((_, index) => Math.cos((2 * Math.PI * index) / size));
  const sin = re.map((_, index) => sign * Math.sin((2 * Math.PI * index) / size));
  const out = { re: new Float64Array(size), im: new Float64Array(size) };
  const parts = { re: new Float64Array(size), im: new Float64Array(size) };

  const solve = (from: number, to: number, stride: number) => {
    const length = size / stride;
    if (length === 1) {
      out.re[to] = re[from];
      out.im[to] = im[from];
      return;
    }
    let factor = 2;
    while (length % factor !== 0) factor += 1;
    const each = length / factor;
    for (let part = 0; part < factor; part += 1) solve(from + part * stride, to + part * each, stride * factor);
    for (let index = 0; index < length; index += 1) {
      parts.re[index] = out.re[to + index];
      parts.im[index] = out.im[to + index];
    }
    for (let index = 0; index < length; index += 1) {
      out.re[to + index] = 0;
      out.im[to + index] = 0;
      for (let part = 0; part < factor; part += 1) {
        const source = part * each + (index % each);
        const turn = (part * index * stride) % size;
        out.re[to + index] += parts.re[source] * cos[turn] - parts.im[source] * sin[turn];
        out.im[to + index] += parts.re[source] * sin[turn] + parts.im[source] * cos[turn];
      }
    }
  };
  solve(0, 0, 1);
  return out;
}

export const toSpectrum = (values: number[]) =>
  transform({ re: Float64Array.from(values), im: new Float64Array(values.length) }, -1);

export const toValues = (spectrum: Spectrum) => [...transform(spectrum, 1).re].map((sum) => sum / spectrum.re.length);

/** Of the frequencies up to half the samples, in the values' own unit. The mean counts as none. */
export const listAmplitudes = ({ re, im }: Spectrum) =>
  Array.from({ length: (re.length >> 1) + 1 }, (_, index) =>
    index === 0 ? 0 : (2 * Math.hypot(re[index], im[index])) / re.length,
  );
