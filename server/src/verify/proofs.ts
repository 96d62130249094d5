/** RFC 6962 inclusion and consistency proofs. */
import { nodeHash } from './merkle';

/** The leaves from `start` up to, but without, `end`. */
export type Subtree = readonly [start: number, end: number];

/** Where a subtree of two leaves or more divides. */
export function split([start, end]: Subtree): number {
  let width = 1;
  while (width * 2 < end - start) width *= 2;
  return start + width;
}

/** Goes down towards leaf `index` until `done`. Siblings come lowest first. */
function descend(index: number, size: number, done: (node: Subtree) => boolean) {
  const siblings: Subtree[] = [];
  let node: Subtree = [0, size];
  while (!done(node)) {
    const [start, end]: Subtree = node;
    const middle = split(node);
    siblings.unshift(index < middle ? [middle, end] : [start, middle]);
    node = index < middle ? [start, middle] : [middle, end];
  }
  return { node, siblings };
}

/** The subtrees whose roots make the inclusion proof. Needs `index < size`. */
export function inclusionPath(index: number, size: number): Subtree[] {
  return descend(index, size, ([start, end]) => end - start === 1).siblings;
}

/** The subtrees whose roots make the consistency proof. Needs `0 < from <= to`. */
export function consistencyPath(from: number, to: number): Subtree[] {
  const { node, siblings } = descend(from - 1, to, ([, end]) => end === from);
  return node[0] === 0 ? siblings : [node, ...siblings];
}

export interface TreeHead {
  size: number;
  root: string;
}

const isCount = (value: number) => Number.isSafeInteger(value) && value >= 0;
const isHash = (value: string) => /^[0-9a-f]{64}$/.test(value);

export function verifyInclusion(index: number, leaf: string, proof: string[], head: TreeHead): boolean {
  if (![index, head.size].every(isCount) || index >= head.size) return false;
  const path = inclusionPath(index, head.size);
  if (proof.length !== path.length || ![leaf, ...proof].every(isHash)) return false;
  const onRight = path.map(([start]) => start > index);
  const join = (node: string, sibling: string, step: number) =>
    onRight[step] ? nodeHash(node, sibling) : nodeHash(sibling, node);
  return proof.reduce(join, leaf) === head.root;
}

/** Whether `newer` extends `older`. An empty tree proves nothing, and is refused. */
export function verifyConsistency(older: TreeHead, newer: TreeHead, proof: string[]): boolean {
  if (![older.size, newer.size].every(isCount) || older.size === 0 || older.size > newer.size) return false;
  if (older.size === newer.size) return proof.length === 0 && older.root === newer.root;
  const { node, siblings } = descend(older.size - 1, newer.size, ([, end]) => end === older.size);
  const [shared, ...rest] = node[0] === 0 ? [older.root, ...proof] : proof;
  if (shared === undefined || rest.length !== siblings.length || ![shared, ...rest].every(isHash))
    return false;
  const onRight = siblings.map(([start]) => start >= older.size);
  let [oldRoot, newRoot] = [shared, shared];
  for (const [step, sibling] of rest.entries()) {
    if (!onRight[step]) oldRoot = nodeHash(sibling, oldRoot);
    newRoot = onRight[step] ? nodeHash(newRoot, sibling) : nodeHash(sibling, newRoot);
  }
  return oldRoot === older.root && newRoot === newer.root;
}
