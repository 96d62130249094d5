import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Where `path` is, or would be once made, with every link followed. */
export function realPath(path: string): string {
  const full = resolve(path);
  if (existsSync(full)) return realpathSync.native(full);
  return dirname(full) === full ? full : join(realPath(dirname(full)), basename(full));
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(realPath(folder), realPath(path));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
