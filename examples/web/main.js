// Every layout, binding, offset and vertex attribute here comes from the shaders' reflection.

async function load(name) {
  const [code, json] = await Promise.all(['wgsl', 'json'].map(async (suffix) => {
    const response = await fetch(`out/${name}.${suffix}`);
    if (!response.ok) throw new Error(`out/${name}.${suffix} is missing: run shaderpipe build`);
    return response.text();
  }));
  const reflection = JSON.parse(json);
  return { code, resources: reflection.resources, ...reflection.targets.wgsl };
}

// The layout of stages that go together, and their bind groups, from resources by their names in HLSL.
function bind(device, shaders, given) {
  const groups = [];
  for (const shader of shaders) {
    for (const { group, entries } of shader.bind_groups) {
      for (const entry of entries) {
        const { name } = shader.resources.find(({ slots }) => slots.wgsl?.group === group && slots.wgsl.binding === entry.binding);
        const visibility = entry.visibility | (groups[group] ??= new Map()).get(entry.binding)?.entry.visibility;
        groups[group].set(entry.binding, { entry: { ...entry, visibility }, resource: given[name] });
      }
    }
  }
  const lists = Array.from(groups, (group) => [...(group?.values() ?? [])]);
  const layouts = lists.map((list) => device.createBindGroupLayout({ entries: list.map(({ entry }) => entry) }));
  const bindGroups = lists.map((list, at) => device.createBindGroup({
    layout: layouts[at],
    entries: list.map(({ entry, resource }) => ({ binding: entry.binding, resource })),
  }));
  return {
    layout: device.createPipelineLayout({ bindGroupLayouts: layouts }),
    set: (pass) => bindGroups.forEach((group, at) => pass.setBindGroup(at, group)),
  };
}

// A constant buffer, whose members are written by name at Direct3D's offsets.
function constants(device, shader, name) {
  const { size, members } = shader.resources.find((resource) => resource.name === name);
  const buffer = device.createBuffer({ size: Math.ceil(size / 16) * 16, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  const write = (values) => members.forEach(({ name, offset, scalar }) =>
    device.queue.writeBuffer(buffer, offset, new (scalar === 'f32' ? Float32Array : Uint32Array)(values[name])));
  return { buffer, write };
}

// Position, normal and texture coordinates, for the two triangles of each face.
function cube() {
  const vertices = [];
  for (const axis of [0, 1, 2]) {
    const rolled = (x, y, z) => [[z, x, y], [y, z, x], [x, y, z]][axis];
    for (const side of [-1, 1]) {
      for (const [u, v] of [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]) {
        vertices.push(...rolled((2 * u - 1) * side, 2 * v - 1, side), ...rolled(0, 0, side), u, 1 - v);
      }
    }
  }
  return new Float32Array(vertices);
}

// Gives a function that draws the scene as it is at a time in seconds.
export async function start(canvas) {
  const shaders = await Promise.all(['julia.paint', 'cube.place', 'cube.shade'].map(load));
  const [paint, place, shade] = shaders;
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error('this browser has no WebGPU');
  const device = await adapter.requestDevice({
    requiredFeatures: shaders.flatMap((shader) => shader.features),
    requiredLimits: Object.assign({}, ...shaders.map((shader) => shader.limits)),
  });
  device.pushErrorScope('validation');
  const stage = (shader) => ({ module: device.createShaderModule({ code: shader.code }), entryPoint: shader.entry_point });
  const context = canvas.getContext('webgpu');
  const format = navigator.gpu.getPreferredCanvasFormat();
  context.configure({ device, format });

  const side = 256;
  const picture = device.createTexture({
    size: [side, side],
    format: paint.resources.find(({ name }) => name === 'picture').slots.wgsl.format,
    usage: GPUTextureUsage.STORAGE_BINDING | GPUTextureUsage.TEXTURE_BINDING,
  }).createView();
  const bilinear = device.createSampler({ magFilter: 'linear', minFilter: 'linear' });
  const Fractal = constants(device, paint, 'Fractal');
  const Scene = constants(device, place, 'Scene');
  const corners = cube();
  const vertices = device.createBuffer({ size: corners.byteLength, usage: GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_DST });
  device.queue.writeBuffer(vertices, 0, corners);

  const painting = bind(device, [paint], { Fractal, picture });
  const drawing = bind(device, [place, shade], { Scene, picture, bilinear });
  const painter = device.createComputePipeline({ layout: painting.layout, compute: stage(paint) });
  const drawer = device.createRenderPipeline({
    layout: drawing.layout,
    vertex: { ...stage(place), buffers: [place.vertex_buffer] },
    fragment: { ...stage(shade), targets: [{ format }] },
    primitive: { cullMode: 'back' },
  });
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);

  return (seconds) => {
    const [s, c, sinTilt, cosTilt] = [Math.sin(seconds / 2), Math.cos(seconds / 2), Math.sin(0.5), Math.cos(0.5)];
    Fractal.write({ seed: [-0.78 + 0.02 * c, 0.15 + 0.03 * s], steps: [96] });
    // Each column of a matrix starts a row of four words.
    const turn = [c, s * sinTilt, -s * cosTilt, 0, 0, cosTilt, sinTilt, 0, s, -c * sinTilt, c * cosTilt];
    Scene.write({ turn, light: [-0.36, 0.48, 0.8] });

    const encoder = device.createCommandEncoder();
    const compute = encoder.beginComputePass();
    compute.setPipeline(painter);
    painting.set(compute);
    compute.dispatchWorkgroups(side / 8, side / 8);
    compute.end();
    const view = context.getCurrentTexture().createView();
    const render = encoder.beginRenderPass({
      colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store', clearValue: [20 / 255, 22 / 255, 28 / 255, 1] }],
    });
    render.setPipeline(drawer);
    drawing.set(render);
    render.setVertexBuffer(0, vertices);
    render.draw(36);
    render.end();
    device.queue.submit([encoder.finish()]);
  };
}
