import { join } from 'node:path';
import { type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { findChromium } from '../../scripts/programs.mjs';
import { toolsDir } from '../../scripts/redis-binary.mjs';
import type { Rig } from '../support/rig.js';

export interface Tab {
  page: Page;
  /** Uncaught errors, dialogs, and whatever the browser logged as an error. */
  problems: string[];
  /** Saves a picture in .tools/screenshots/. */
  screenshot(name: string): Promise<unknown>;
}

export async function openTab(rig: Rig, url: string, options: BrowserContextOptions = {}): Promise<Tab> {
  const executablePath = findChromium();
  if (!executablePath)
    throw new Error('There is no Chromium. `npm test` fetches one, or set FOREWARM_CHROMIUM');
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  rig.onClose(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1360, height: 800 }, locale: 'en-US', ...options });
  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('dialog', (dialog) => {
    problems.push(`a dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.goto(url);
  const screenshot = (name: string) =>
    page.screenshot({ path: join(toolsDir, 'screenshots', `${name}.png`), fullPage: true });
  return { page, problems, screenshot };
}
