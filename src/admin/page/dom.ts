export type Tone = 'good' | 'warn' | 'bad' | '';

/** Strings become text nodes. The page has no other way to make markup, so a key's name cannot. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

export function panel(title: string, aside: HTMLElement, body: HTMLElement): HTMLElement {
  const section = element('section', '', element('div', 'heading', element('h2', '', title), aside), body);
  section.ariaLabel = title;
  return section;
}
