type Labels = Record<string, string>;

export interface Scrape {
  readonly text: string;
  /** The sum of the series that have this name and at least these labels. `undefined` if there is none. */
  sum(name: string, labels?: Labels): number | undefined;
}

export async function scrape(...sources: { metrics(): Promise<string> }[]): Promise<Scrape> {
  const text = (await Promise.all(sources.map((source) => source.metrics()))).join('');
  const series = Array.from(text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm));
  return {
    text,
    sum(name, labels = {}) {
      const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
      const found = series.filter(
        ([, own, ownLabels = '']) =>
          own === `forewarm_${name}` && wanted.every((label) => ownLabels.includes(label)),
      );
      return found.length === 0 ? undefined : found.reduce((total, match) => total + Number(match[3]), 0);
    },
  };
}
