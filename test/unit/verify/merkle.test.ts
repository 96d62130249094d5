import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { leafHash, merkleRoot, MerkleTree } from '../../../server/src/verify/merkle';
import {
  consistencyPath,
  inclusionPath,
  verifyConsistency,
  verifyInclusion,
} from '../../../server/src/verify/proofs';
import { repo, skipWithout } from '../../support/programs';

// RFC 6962, section 2.1, as it is written.
const hash = (hex: string) => createHash('sha256').update(hex, 'hex').digest('hex');
const k = (n: number) => 2 ** Math.ceil(Math.log2(n) - 1);

function mth(d: string[]): string {
  if (d.length === 0) return hash('');
  if (d.length === 1) return hash(`00${Buffer.from(d[0]).toString('hex')}`);
  return hash(`01${mth(d.slice(0, k(d.length)))}${mth(d.slice(k(d.length)))}`);
}

function path(m: number, d: string[]): string[] {
  if (d.length === 1) return [];
  const [left, right] = [d.slice(0, k(d.length)), d.slice(k(d.length))];
  return m < left.length ? [...path(m, left), mth(right)] : [...path(m - left.length, right), mth(left)];
}

function subproof(m: number, d: string[], whole: boolean): string[] {
  if (m === d.length) return whole ? [] : [mth(d)];
  const [left, right] = [d.slice(0, k(d.length)), d.slice(k(d.length))];
  if (m <= left.length) return [...subproof(m, left, whole), mth(right)];
  return [...subproof(m - left.length, right, false), mth(left)];
}

const data = (n: number) => Array.from({ length: n }, (_, index) => `leaf ${index} é`);

describe('Merkle trees', () => {
  it('gives the roots and proofs of a literal RFC 6962, and accepts no proof with a hash changed', () => {
    assert.equal(merkleRoot([]), mth([]));
    for (let size = 1; size <= 34; size++) {
      const d = data(size);
      const head = { size, root: mth(d) };
      const roots = (subtrees: (readonly [number, number])[]) =>
        subtrees.map((range) => mth(d.slice(...range)));
      assert.equal(merkleRoot(d.map(leafHash)), head.root);
      for (let m = 0; m < size; m++) {
        const [leaf, older] = [leafHash(d[m]), { size: m + 1, root: mth(d.slice(0, m + 1)) }];
        const [inclusion, consistency] = [path(m, d), subproof(m + 1, d, true)];
        assert.deepEqual(roots(inclusionPath(m, size)), inclusion);
        assert.deepEqual(roots(consistencyPath(m + 1, size)), consistency);
        assert.ok(verifyInclusion(m, leaf, inclusion, head) && verifyConsistency(older, head, consistency));
        for (const at of inclusion.keys())
          assert.ok(!verifyInclusion(m, leaf, inclusion.with(at, hash('')), head));
        for (const at of consistency.keys())
          assert.ok(!verifyConsistency(older, head, consistency.with(at, hash(''))));
      }
    }
  });

  it('carries on from a saved tree, and remembers its wide subtrees', () => {
    const d = data(1100);
    let tree = new MerkleTree();
    for (const [index, leaf] of d.entries()) {
      if (index === 700) tree = new MerkleTree(JSON.parse(JSON.stringify(tree.save())));
      tree.add(leafHash(leaf));
    }
    assert.deepEqual(
      [tree.root(), tree.subtree(256, 512), tree.subtree(512, 1024)],
      [d, d.slice(256, 512), d.slice(512, 1024)].map(mth),
    );
    assert.equal(tree.subtree(1024, 1100), undefined);
  });

  describe('against the vectors of transparency-dev/merkle', () => {
    const folder = join(repo, '..', 'shared', 'vectors');
    const hex = (base64: string | null) => Buffer.from(base64 ?? '', 'base64').toString('hex');
    const vectors = (name: string) =>
      readFileSync(join(folder, `merkle-${name}.jsonl`), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));

    before(function () {
      skipWithout(
        this,
        'test vectors',
        'put those of transparency-dev/merkle in ../shared/vectors',
        existsSync(folder),
      );
    });

    it('accepts and rejects the same inclusion proofs', () => {
      for (const { leafIdx, leafHash: leaf, proof, treeSize, root, wantErr, desc } of vectors('inclusion')) {
        assert.equal(
          verifyInclusion(leafIdx, hex(leaf), (proof ?? []).map(hex), { size: treeSize, root: hex(root) }),
          !wantErr,
          desc,
        );
      }
    });

    it('accepts and rejects the same consistency proofs', () => {
      for (const { size1, root1, size2, root2, proof, wantErr, desc } of vectors('consistency')) {
        const [older, newer] = [
          { size: size1, root: hex(root1) },
          { size: size2, root: hex(root2) },
        ];
        assert.equal(verifyConsistency(older, newer, (proof ?? []).map(hex)), !wantErr, desc);
      }
    });
  });
});
