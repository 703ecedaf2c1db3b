import { toPlaceholder } from './strings.ts';
import { type Expression, hcl, indent, renderAttributes } from './values.ts';

/** Attributes, or text that is rendered already. An empty line sets it apart from the next. */
export type Section = object | string | undefined | false;

export const TAGS = { tags: hcl`var.tags` };

/** What must hold, and what Terraform says if it does not. */
export interface Rule {
  condition: Expression;
  error_message: string;
}

export function joinSections(sections: Section[]): string {
  return sections
    .map((section) => (typeof section === 'object' ? renderAttributes(section) : section))
    .filter(Boolean)
    .join('\n\n');
}

export function renderBlock(header: string, ...sections: Section[]): string {
  const body = joinSections(sections);
  return body ? `${header} {\n${indent(body)}\n}` : `${header} {}`;
}

export function renderResource(address: string, ...sections: Section[]): string {
  return renderBlock(`resource "${address.replace('.', '" "')}"`, ...sections);
}

export function addComment(comment: string, section: Section): string {
  const text = joinSections([section]);
  return text && `# ${comment}\n${text}`;
}

export function renderLifecycle(preconditions: Rule[], ignored: string[] = []): Section {
  const body = joinSections([
    ignored.length > 0 && { ignore_changes: ignored.map(toPlaceholder) },
    ...preconditions.map((rule) => renderBlock('precondition', rule)),
  ]);
  return body && renderBlock('lifecycle', body);
}

/** A warning in each plan, for as long as the rule does not hold. */
export function renderCheck(name: string, rule: Rule): string {
  return renderBlock(`check "${name}"`, renderBlock('assert', rule));
}

export function countIf(condition: Expression | undefined): Section {
  return condition && { count: hcl`${condition} ? 1 : 0` };
}

export function dependOn(addresses: string[]): Section {
  return addresses.length > 0 && { depends_on: addresses.map(toPlaceholder) };
}

/** An attribute of a resource, which may have a count of one. */
export function refer(address: string, attribute: string, count?: Expression): string {
  return toPlaceholder(`${address}${count ? '[0]' : ''}.${attribute}`);
}

export function toSnakeCase(name: string): string {
  return name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')
    .replace(/\W+/g, '_')
    .replace(/^(?=\d)/, '_')
    .toLowerCase();
}
