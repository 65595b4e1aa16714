/** The field names of each kind of object in a value. No name is empty. */
export type Shapes = readonly (readonly string[])[];

/*
 * Names are often a third of a small value, and nearly always letters and digits. So a table is text in
 * base64url's alphabet, stored at six bits a character. `-` ends each name, and each shape. Any other
 * character is `Z` and its code in four hex digits.
 */
const OUTSIDE_ALPHABET = /[^\dA-Y_a-z]/g;

export function tableOf(shapes: Shapes): Buffer {
  const spell = (name: string): string =>
    `${name.replace(OUTSIDE_ALPHABET, (unit) => `Z${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}-`;
  const text = shapes.map((fields) => `${fields.map(spell).join('')}-`).join('');
  // Base64 drops the bits of a last character that do not fill a byte.
  return Buffer.from(text.length % 4 === 0 ? text : `${text}A`, 'base64url');
}

export function shapesOf(table: Buffer): string[][] {
  const unspell = (name: string): string =>
    name.replace(/Z(.{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  const shapes: string[][] = [[]];
  for (const name of table.toString('base64url').split('-').slice(0, -1)) {
    if (name === '') shapes.push([]);
    else shapes.at(-1)?.push(unspell(name));
  }
  return shapes.slice(0, -1);
}

export function isSame(shape: readonly string[], fields: readonly string[]): boolean {
  return shape.length === fields.length && shape.every((field, index) => field === fields[index]);
}
