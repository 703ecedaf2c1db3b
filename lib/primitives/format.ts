export function formatPercent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** The first names, and how many more there are. */
export function formatSome(names: string[], most: number): string {
  const named = names.slice(0, most).join(', ');
  return names.length > most ? `${named} and ${names.length - most} more` : named;
}
