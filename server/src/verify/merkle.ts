/** RFC 6962 Merkle trees. Every hash is SHA-256, in lower-case hex. */
import { hash } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

export function leafHash(data: string | Uint8Array): string {
  return sha256(typeof data === 'string' ? `\0${data}` : Buffer.concat([Buffer.of(0), data]));
}

const pair = Buffer.alloc(65, 1);

/** Both must be well-formed hashes. */
export function nodeHash(left: string, right: string): string {
  pair.write(left, 1, 'hex');
  pair.write(right, 33, 'hex');
  return sha256(pair);
}

export function merkleRoot(leaves: Iterable<string>): string {
  const tree = new MerkleTree();
  for (const leaf of leaves) tree.add(leaf);
  return tree.root();
}

/** A tree remembers its complete subtrees of this many leaves or more. */
export const tileWidth = 256;

export interface SavedTree {
  size: number;
  edge: string[];
  subtrees: Record<number, string[]>;
}

/** A growing tree that forgets its leaves. */
export class MerkleTree {
  size: number;
  /** The roots of the complete subtrees that make up the tree, widest first. */
  private readonly edge: string[];
  private readonly subtrees: Record<number, string[]>;

  constructor(saved: SavedTree = { size: 0, edge: [], subtrees: {} }) {
    ({ size: this.size, edge: this.edge, subtrees: this.subtrees } = copy(saved));
  }

  add(leaf: string): void {
    this.size++;
    let node = leaf;
    for (let width = 2; this.size % width === 0; width *= 2) {
      node = nodeHash(this.edge.pop() as string, node);
      if (width >= tileWidth) (this.subtrees[width] ??= []).push(node);
    }
    this.edge.push(node);
  }

  root(): string {
    return this.size === 0 ? sha256('') : this.edge.reduceRight((right, left) => nodeHash(left, right));
  }

  /** The root over leaves `start` to `end`, if that is a subtree which the tree remembers. */
  subtree(start: number, end: number): string | undefined {
    return this.subtrees[end - start]?.[start / (end - start)];
  }

  save(): SavedTree {
    return copy({ size: this.size, edge: this.edge, subtrees: this.subtrees });
  }
}

function copy({ size, edge, subtrees }: SavedTree): SavedTree {
  const levels = Object.entries(subtrees).map(([width, nodes]) => [width, nodes.slice()] as const);
  return { size, edge: [...edge], subtrees: Object.fromEntries(levels) };
}
