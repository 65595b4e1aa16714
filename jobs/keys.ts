import { defineKey, defineOrigin } from 'forewarm';
import { z } from 'zod';

export const Region = z.enum(['north', 'south', 'east', 'west']);
export type Region = z.infer<typeof Region>;

export const ProductId = z.int32().nonnegative();

export const Product = z.object({
  id: ProductId,
  name: z.string(),
  film: z.string(),
  priceCents: z.int(),
  listedAt: z.date(),
});
export type Product = z.infer<typeof Product>;

export const Showing = z.object({
  film: z.string(),
  cinemas: z.int(),
  screenings: z.int(),
  seatsLeft: z.int(),
});
export type Showing = z.infer<typeof Showing>;

export const RankedFilm = z.object({ rank: z.int(), film: z.string(), ticketsSold: z.int() });
export type RankedFilm = z.infer<typeof RankedFilm>;

// Together they stay within one worker's pool of ten connections, and slow reports cannot hold up products.
const catalog = defineOrigin('catalog', { concurrency: 8 });
const reports = defineOrigin('reports', { concurrency: 2 });

export const nowShowing = defineKey('showing:{region}', {
  params: z.object({ region: Region }),
  value: z.array(Showing),
  ttl: '1m',
  staleIfError: '10m',
  origin: reports,
});

export const product = defineKey('product:{id}', {
  params: z.object({ id: ProductId }),
  value: Product,
  ttl: '10m',
  tags: (_params, { film }) => [`film:${film}`],
  origin: catalog,
});

/** Made from the keys above and below. Invalidating any of them reaches it, so it needs no tags of its own. */
export const homePage = defineKey('home:page:{region}', {
  params: z.object({ region: Region }),
  value: z.object({ showing: z.array(Showing), ranking: z.array(RankedFilm), featured: z.array(Product) }),
  ttl: '1m',
  origin: catalog,
});

/** Its schedule replaces it on the hour. The TTL only bounds its age if ticks fail. */
export const ranking = defineKey('home:ranking', {
  value: z.array(RankedFilm),
  ttl: '3h',
  beta: 0,
  origin: reports,
});
