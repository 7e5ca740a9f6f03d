data_optics
loop_
_rlnOpticsGroup
_rlnImagePixelSize
_rlnImageSize
1 2.0 16

data_particles
loop_
_rlnImageName
_rlnOpticsGroup
1@in.mrcs 1
2@in.mrcs 1
3@in.mrcs 1
