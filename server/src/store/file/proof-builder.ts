import { BoundedMap } from '../../platform/bounded-map';
import { invalid } from '../../protocol/errors';
import { leafHash, merkleRoot, type MerkleTree, nodeHash, tileWidth } from '../../verify/merkle';
import { consistencyPath, inclusionPath, split, type Subtree } from '../../verify/proofs';
import { seqsOf, type SpanReader } from './span-reader';
import type { SpanBounds } from './state';

/** Makes proofs from the subtrees that the tree remembers, and at most two tiles of leaves. */
export class ProofBuilder {
  /** Leaves by their tile's first record. An export asks for neighbours one after another. */
  private readonly tiles = new BoundedMap<number, string[]>(8);
  /** A subtree's root never changes, and neighbours' proofs share most of theirs. */
  private readonly recent = new BoundedMap<string, string>(512);

  constructor(
    /** Proofs are made for its first `size` records, which `reader` must have. */
    private readonly chain: { size: number; tree: MerkleTree },
    private readonly reader: Pick<SpanReader<SpanBounds>, 'spanOf' | 'fetch'>,
  ) {}

  async inclusion(seq: number, size: number): Promise<string[]> {
    this.expectAscending(0, seq, size - 1);
    return this.roots(inclusionPath(seq, size));
  }

  async consistency(from: number, to: number): Promise<string[]> {
    this.expectAscending(0, from - 1, to - 1);
    return this.roots(consistencyPath(from, to));
  }

  private expectAscending(...seqs: number[]): void {
    const { size } = this.chain;
    if (seqs.every((seq, index) => Number.isInteger(seq) && seq <= (seqs[index + 1] ?? size - 1))) return;
    throw invalid(`There is no such proof in a ledger of ${size} records.`);
  }

  private async roots(path: Subtree[]): Promise<string[]> {
    const roots: string[] = [];
    for (const subtree of path) roots.push(await this.root(subtree));
    return roots;
  }

  private async root([start, end]: Subtree): Promise<string> {
    const name = `${start}-${end}`;
    const known = this.chain.tree.subtree(start, end) ?? this.recent.get(name);
    if (known) return known;
    const root = await this.workOut([start, end]);
    this.recent.set(name, root);
    return root;
  }

  private async workOut([start, end]: Subtree): Promise<string> {
    if (end - start < tileWidth) return merkleRoot(await this.leaves(start, end));
    const middle = split([start, end]);
    return nodeHash(await this.root([start, middle]), await this.root([middle, end]));
  }

  /** A subtree that is narrower than a tile lies within one. */
  private async leaves(start: number, end: number): Promise<string[]> {
    const from = start - (start % tileWidth);
    let tile = this.tiles.get(from);
    if (!tile || from + tile.length < end) tile = await this.readTile(from);
    this.tiles.set(from, tile);
    return tile.slice(start - from, end - from);
  }

  private async readTile(from: number): Promise<string[]> {
    const bounds = { from, to: Math.min(from + tileWidth, this.chain.size) };
    const leaves: string[] = [];
    while (from + leaves.length < bounds.to) {
      const span = this.reader.spanOf(from + leaves.length) as SpanBounds;
      const records = await this.reader.fetch(seqsOf(span, bounds));
      leaves.push(...records.map(({ envelope }) => leafHash(envelope)));
    }
    return leaves;
  }
}
