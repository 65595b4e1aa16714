import { forewarm } from './forewarm.js';

export default forewarm({ tags: () => ['shop:1', 'brand:2', 'catalog'] });
