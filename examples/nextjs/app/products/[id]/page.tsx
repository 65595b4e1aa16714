import { notFound } from 'next/navigation';
import { cache } from '../../../lib/cache';
import { product } from '../../../lib/keys';

export default async function ProductPage({ params }: { params: Promise<{ id: string }> }) {
  const id = Number((await params).id);
  const found = Number.isSafeInteger(id) ? await cache().get(product, { id }) : undefined;
  if (found === undefined) notFound();
  return <h1>{found.name}</h1>;
}
