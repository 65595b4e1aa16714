import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../../scripts/run.mjs';
import { PAGES, textOf } from './examples.js';

function proseOf(page: string): string {
  return textOf(page).replace(/^```.*?^```/gms, '');
}

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? posix.join(posix.dirname(page), path) : page;
  if (!existsSync(join(root, target))) return false;
  // Of two headings with one name, a link would reach only the first.
  return anchor === undefined || anchorsOf(target).filter((found) => found === anchor).length === 1;
}

test.each([...PAGES, 'CHANGELOG.md'])('every relative link and anchor in %s resolves', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link = '']) => link);
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});
