// Has Dawn compile each shader with Tint and make its pipeline, from the reflection alone, on a device that has only
// the features and limits listed there. Reads a JSON list of jobs, and writes a list of refusals: "" for none, and
// null where this Dawn lacks what the job asks for. The argument is the folder of the npm package `webgpu`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const { create } = await import(pathToFileURL(join(process.argv[2], 'index.js')));
// They must outlive their devices. The null backend needs no driver, but has only the default limits.
globalThis.instances = [create(['backend=null']), create([])];
const devices = new Map();

async function deviceFor({ features, limits }) {
  const key = JSON.stringify([features, limits]);
  for (const gpu of instances) {
    if (devices.get(key)) break;
    const adapter = await gpu.requestAdapter();
    devices.set(key, await adapter?.requestDevice({ requiredFeatures: features, requiredLimits: limits }).catch(() => null));
  }
  return devices.get(key);
}

function makePipeline(device, { code, stage, reflection, feeder, targets }) {
  const own = { module: device.createShaderModule({ code }), entryPoint: reflection.entry_point };
  const groups = [];
  for (const { group, entries } of reflection.bind_groups) groups[group] = device.createBindGroupLayout({ entries });
  const layout = device.createPipelineLayout({ bindGroupLayouts: Array.from(groups, (group) => group ?? null) });
  if (stage === 'compute') return device.createComputePipeline({ layout, compute: own });
  const depthStencil = { format: 'depth32float', depthWriteEnabled: true, depthCompare: 'always' };
  const stages = stage === 'vertex'
    ? { vertex: { ...own, buffers: reflection.vertex_buffer ? [reflection.vertex_buffer] : [] } }
    : { vertex: { module: device.createShaderModule({ code: feeder }) }, fragment: { ...own, targets } };
  return device.createRenderPipeline({ layout, depthStencil, ...stages });
}

const refusals = [];
for (const job of JSON.parse(readFileSync(0, 'utf8'))) {
  const device = await deviceFor(job.reflection);
  if (!device) {
    refusals.push(null);
    continue;
  }
  device.pushErrorScope('validation');
  device.pushErrorScope('internal');
  makePipeline(device, job);
  const internal = await device.popErrorScope();
  refusals.push(((await device.popErrorScope()) ?? internal)?.message ?? '');
}
// On a line of its own, since Dawn writes its warnings there too.
process.stdout.write(`\n${JSON.stringify(refusals)}`, () => process.exit(0));
